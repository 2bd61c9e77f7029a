fn main() {
    // The embedding macro does not tell Cargo of new files.
    println!("cargo::rerun-if-changed=files");
}
