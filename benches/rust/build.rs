//! Compiles the C benchmarks against the real headers, and links the library that `benches/build` puts in place.

fn main() {
    let root = format!("{}/../..", env!("CARGO_MANIFEST_DIR"));
    for input in ["benches/c", "include", "build/bench/libpawl.a"] {
        println!("cargo::rerun-if-changed={root}/{input}");
    }
    cc::Build::new()
        .file(format!("{root}/benches/c/calls.c"))
        .include(format!("{root}/include"))
        .std("c11")
        .opt_level(2)
        .warnings_into_errors(true)
        .compile("calls");
    println!("cargo::rustc-link-search={root}/build/bench");
    println!("cargo::rustc-link-lib=static=pawl");
}
