"""Reports for people: one HTML file each, with its plots and tables inside, light and dark."""
