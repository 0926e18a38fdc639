"""--live: the same steps on real kubelets, with the user's own images and traffic."""
