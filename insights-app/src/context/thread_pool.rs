//! A thread pool that is joined when its operation returns.

/// Runs `operation` in a temporary thread pool instead of the global one, and joins its threads. A
/// host that forks or unloads this library requires that.
///
/// # Panics
///
/// If the system cannot start a thread.
pub fn with_scoped_thread_pool<T: Send>(operation: impl FnOnce() -> T + Send) -> T {
    let mut threads = Vec::new();
    let spawn_worker = |worker: rayon::ThreadBuilder| {
        std::thread::Builder::new().spawn(|| worker.run()).map(|thread| threads.push(thread))
    };
    let pool = rayon::ThreadPoolBuilder::new().spawn_handler(spawn_worker).build();
    let result = pool.expect("failed to start the thread pool").install(operation);
    threads.into_iter().for_each(|thread| drop(thread.join()));
    result
}
