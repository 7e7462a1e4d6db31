fn main() -> std::process::ExitCode {
    squad_oc::main()
}
