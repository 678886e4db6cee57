"""What a viewer keeps of an open file: the plane on show, and its cleaned parts."""
