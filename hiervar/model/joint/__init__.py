"""Sample a gene's variants together, so that those in linkage disequilibrium compete."""
