"""Writers of tables, pages and predictions, and who owns an output folder. Nothing here imports torch."""
