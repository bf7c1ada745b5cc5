styles:
  sprint: {colour: "#117733", line: solid, marker: ">"}
