//! The committed C header and C# declarations are what their generators make of the source.

use std::path::Path;
use std::{env, fs};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn assert_current(file: &str, generated: &str) {
    let path = Path::new(ROOT).join(file);
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, generated).unwrap();
    }
    assert!(
        (fs::read_to_string(&path).unwrap().lines()).eq(generated.lines()),
        "{file} is out of date; run: UPDATE_HEADER=1 cargo test -p bandolier-c"
    );
}

#[test]
fn header_has_not_drifted() {
    let (root, out) = (
        Path::new(ROOT),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated.h"),
    );
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap())
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write_to_file(&out);
    assert_current("include/bandolier.h", &fs::read_to_string(out).unwrap());
}

#[test]
fn csharp_declarations_have_not_drifted() {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated.cs");
    let sources = fs::read_dir(Path::new(ROOT).join("src")).unwrap();
    let mut sources: Vec<_> = sources.map(|entry| entry.unwrap().path()).collect();
    sources.sort();
    (sources.into_iter())
        .fold(
            csbindgen::Builder::new(),
            csbindgen::Builder::input_extern_file,
        )
        .method_filter(|name| name.starts_with("bandolier_"))
        .csharp_generate_const_filter(|name| name.starts_with("BANDOLIER_"))
        .csharp_namespace("Bandolier")
        .csharp_class_name("Native")
        .csharp_dll_name("bandolier_c")
        .csharp_dll_name_if(
            "(UNITY_IOS || UNITY_TVOS || UNITY_VISIONOS || UNITY_WEBGL) && !UNITY_EDITOR",
            "__Internal",
        )
        .generate_csharp_file(&out)
        .unwrap();

    // The package passes no callback, and Mono overflows its stack on the type of a function pointer.
    let mut generated = fs::read_to_string(out).unwrap();
    while let Some(start) = generated.find("delegate* unmanaged") {
        let len = generated[start..].find('>').unwrap();
        generated.replace_range(start..=start + len, "void*");
    }
    assert_current("../csharp/Runtime/Native.g.cs", &generated);
}

/// A call that is not wrapped would give false reports in a host that uses ThreadSanitizer.
#[test]
fn each_function_is_annotated_for_thread_sanitizer() {
    let read = |file| fs::read_to_string(Path::new(ROOT).join(file)).unwrap();
    let (header, wrappers) = (
        read("include/bandolier.h"),
        read("include/bandolier/tsan.h"),
    );
    let bare: Vec<_> = (header.lines())
        .filter_map(|line| line.strip_prefix("bandolier_status ")?.split_once('('))
        .map(|(name, _)| name)
        .filter(|name| !wrappers.contains(&format!("\n#define {name} ")))
        .collect();
    // These two touch no memory of a pool or a snapshot.
    assert_eq!(bare, ["bandolier_set_allocator", "bandolier_handle_index"]);
}
