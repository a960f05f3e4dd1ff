"""From files and arrays to depth in millimetres, a camera, and the place of the hand."""
