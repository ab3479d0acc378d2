nimbus.seeds: [nimbus.invalid]
