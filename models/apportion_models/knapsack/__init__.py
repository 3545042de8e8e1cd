"""The 0-1 knapsack problem. It borrows routing's policy for the two sampling methods."""
