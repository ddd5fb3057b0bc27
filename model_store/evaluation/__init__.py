"""Judge a model on labelled examples: scores, significance, bias and the model card."""
