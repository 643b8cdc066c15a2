"""Speed, scale and accuracy. docs/figures.md holds the results."""
