"""Results for people to read. The terminal and the HTML page share their sentences and tables."""
