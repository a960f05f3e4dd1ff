"""One folder a method: its plain network, its losses, and a LightningModule for each phase."""
