"""The face that harnesses call at each moment of a session."""
