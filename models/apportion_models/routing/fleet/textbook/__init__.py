"""`VehicleRouting`: one depot, one capacity and one window for each stop."""
