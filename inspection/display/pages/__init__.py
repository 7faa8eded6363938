"""One module of routes for each tab of the display."""
