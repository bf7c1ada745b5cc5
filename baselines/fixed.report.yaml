styles:
  fixed: {colour: "#000000", line: solid, marker: o}
