"""The first screen: sentences made from the numbers, and never stronger than their tests."""
