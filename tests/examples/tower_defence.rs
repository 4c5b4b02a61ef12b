use rayon::ThreadPoolBuilder;

use crate::examples::tower_defence::field::VOICES;
use crate::examples::tower_defence::game::Game;

fn play(game: &mut Game, frames: u32, workers: usize) -> u64 {
    let workers = ThreadPoolBuilder::new().num_threads(workers).build();
    (workers.unwrap()).install(|| (0..frames).for_each(|_| game.step().unwrap()));
    game.checksum()
}

#[test]
fn lockstep_gives_one_checksum_on_1_2_and_8_workers_and_after_a_load() {
    let checksums = [1, 2, 8].map(|workers| {
        let mut game = Game::new(20, true).unwrap();
        let saved = play(&mut game, 300, workers);
        let save = serde_json::to_string(&game).unwrap();
        let mut loaded: Game = serde_json::from_str(&save).unwrap();
        assert_eq!(loaded.checksum(), saved);
        let checksum = play(&mut game, 100, workers);
        assert_ne!(checksum, saved);
        assert_eq!(play(&mut loaded, 100, 3), checksum);
        let census = game.census();
        assert!(game.score > 0 && game.hurt > 0 && !census.contains(&0));
        assert_eq!(census[4], VOICES);
        checksum
    });
    assert_eq!(checksums, [checksums[0]; 3]);
}

#[test]
fn it_is_no_longer_than_the_game_by_hand() {
    let root = env!("CARGO_MANIFEST_DIR");
    let lines = |file| {
        let text = std::fs::read_to_string(format!("{root}/{file}")).unwrap();
        let is_code = |line: &&str| !line.is_empty() && !line.starts_with("//");
        text.lines().map(str::trim).filter(is_code).count()
    };
    let by_hand = lines("benches/peers/src/defence/game.rs");
    let ours = lines("examples/tower_defence/game.rs");
    assert!(ours <= by_hand, "{ours} lines against {by_hand}");
}
