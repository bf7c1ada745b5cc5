file: orders.csv
columns: {src: buyer, dst: shop, time: minute}
bipartite: true
features: [price]
time_unit: min
split: [0.6, 0.2, 0.2]
