"""From a study to results: the only place where the parts meet."""
