//! The `finale` command.

fn main() -> std::process::ExitCode {
    finale::cli::main()
}
