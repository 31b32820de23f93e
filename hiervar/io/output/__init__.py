"""The result folder, and the forms that other tools read."""
