//! The committed headers are what cbindgen makes of the source. `make header` rewrites them.

use std::path::Path;

fn check(header: &str, config: &str, source: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join(config)).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(root.join(source)).generate().unwrap();
    let mut generated = Vec::new();
    bindings.write(&mut generated);

    let path = root.join("../include").join(header);
    if std::env::var_os("PAWL_WRITE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read(&path).unwrap() == generated, "include/{header} is stale: run `make header`");
}

#[test]
fn committed_header_is_current() {
    check("pawl.h", "cbindgen.toml", "src/lib.rs");
}

#[test]
fn committed_posix_header_is_current() {
    check("pawl_posix.h", "cbindgen-posix.toml", "src/posix/mod.rs");
}
