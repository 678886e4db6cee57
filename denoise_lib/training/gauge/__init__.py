"""Train the gauge that the diagnosis rests on."""
