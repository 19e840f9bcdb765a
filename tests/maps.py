"""The six maps, spelled out so that the tests do not take them from the declarations."""

METRICS = ("fa", "md", "ad", "rd", "ldhs", "ldhk")
