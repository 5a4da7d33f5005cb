//! The committed header is what cbindgen makes of the source. `make header` rewrites it.

use std::path::Path;

#[test]
fn committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs")).generate().unwrap();
    let mut generated = Vec::new();
    bindings.write(&mut generated);

    let header = root.join("../include/pawl.h");
    if std::env::var_os("PAWL_WRITE_HEADER").is_some() {
        std::fs::write(&header, &generated).unwrap();
    }
    assert!(std::fs::read(&header).unwrap() == generated, "include/pawl.h is stale: run `make header`");
}
