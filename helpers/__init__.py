"""The algorithms, data and figures that the lessons use. Import the module that you need."""
