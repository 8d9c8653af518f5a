"""The compiled engine. Nothing here is public."""
