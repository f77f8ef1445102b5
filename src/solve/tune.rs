pub static TUNE: std::sync::LazyLock<[i32; 32]> = std::sync::LazyLock::new(|| {
    let mut all = [
        30, 3, 1, 4, 0, 0, 0, 0, 10, 10, 20, 30, 4, 10, 0, 10, 0, 2, 25, 100, 100, 0, 0, 0, 0, 0,
        0, 0, 0, 0, 0, 0,
    ];
    for pair in std::env::var("TUNE").unwrap_or_default().split(',') {
        if let Some((at, value)) = pair.split_once('=') {
            all[at.parse::<usize>().unwrap()] = value.parse().unwrap();
        }
    }
    all
});
