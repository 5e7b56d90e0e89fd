"""R-DGEA: a recurrent network that forecasts an author's next Gaussian."""
