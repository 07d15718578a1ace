"""What the command line and the console display: values first, and then their text."""
