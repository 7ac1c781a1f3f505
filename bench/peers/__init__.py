"""The other loaders, each as a program that the benchmark times."""
