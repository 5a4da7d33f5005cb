module example.com/pawl-taker

go 1.27

require example.com/pawl v0.0.0

replace example.com/pawl => ../../../bindings/go
