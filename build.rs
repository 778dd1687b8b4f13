//! `include_dir!` notices an edit of a file that it embeds, but not a new one.

fn main() {
    println!("cargo::rerun-if-changed=src/ansible/python");
}
