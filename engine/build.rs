fn main() {
    // The recipes are embedded by a macro, which Cargo cannot see through.
    println!("cargo::rerun-if-changed=recipes");
}
