"""What a few seeds can tell: intervals, the verdict, and differences."""
