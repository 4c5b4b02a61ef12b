//! The object that every workload stores.

/// 32 bytes: a position, a velocity, an age and an id.
///
/// The methods are small enough for the compiler to inline in other crates without a hint.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Object {
    position: [f32; 3],
    velocity: [f32; 3],
    age: u32,
    id: u32,
}

impl Object {
    /// The values that [`phase`](Self::phase) goes through.
    pub const PHASES: u32 = 128;

    /// A power of two, so that each move adds exactly 1 to `x` and checksums are exact.
    const TIME_STEP: f32 = 1.0 / 64.0;

    /// An object at the origin.
    pub fn new(id: u32) -> Self {
        Self {
            position: [0.0; 3],
            velocity: [64.0, 32.0, -16.0],
            age: 0,
            id,
        }
    }

    /// The id that it was made with.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Moves it by one time step.
    pub fn fly(&mut self) {
        let ([x, y, z], [dx, dy, dz]) = (self.position, self.velocity);
        self.position = [
            x + dx * Self::TIME_STEP,
            y + dy * Self::TIME_STEP,
            z + dz * Self::TIME_STEP,
        ];
    }

    /// Whether it has left the field, which none does.
    pub fn is_lost(&self) -> bool {
        self.position[0] < 0.0
    }

    /// How often it has moved. The count stops at 2^24.
    pub fn moves(&self) -> u64 {
        self.position[0] as u64
    }

    /// Takes it to its next phase.
    pub fn grow_older(&mut self) {
        self.age = self.age.wrapping_add(1);
    }

    /// Where it is in a cycle that each id starts at another point.
    pub fn phase(&self) -> u32 {
        self.id.wrapping_add(self.age) % Self::PHASES
    }

    /// What a pool's hook does to an object that comes back.
    pub fn reset(&mut self) {
        self.id = 0;
    }
}
