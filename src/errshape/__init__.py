"""How people, animals and classifiers differ in the shape of their errors."""
