"""All that measures a picture and decides what is wrong with it."""
