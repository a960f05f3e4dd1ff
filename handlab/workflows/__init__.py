"""The jobs behind the verbs: predicting, adapting, the demo and the data commands."""
