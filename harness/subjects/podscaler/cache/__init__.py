"""What workloads have used, in the file format of the original."""
