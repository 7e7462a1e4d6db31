use std::process::ExitCode;

// musl's own allocator is several times slower.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if cfg!(unix) {
        return squad_oc::main();
    }
    // Windows gives the first thread a stack of 1 or 2 MiB, and the runner's futures can outgrow that.
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    let running = thread.spawn(squad_oc::main).expect("a thread can start");
    running.join().unwrap_or(ExitCode::FAILURE)
}
