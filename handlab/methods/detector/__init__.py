"""The hand detector, which proposes hands in a whole frame and then segments each at a crop's resolution."""
