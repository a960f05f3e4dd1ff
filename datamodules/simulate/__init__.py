"""Small datasets in each real on-disk format, with labels that match their pixels."""
