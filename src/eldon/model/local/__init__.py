"""Running a model on this computer: getting llama-server and the weights, and keeping them up."""
