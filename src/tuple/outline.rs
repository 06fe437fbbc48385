//! What a type says about a nested tuple, as a value that `const fn`s can inspect and print.

#[derive(Clone, Copy, Debug)]
pub enum Outline {
    /// An integer, with its value if it is static.
    Int(Option<isize>),
    /// The placeholder `..`.
    Keep,
    Nil,
    Cons(&'static Outline, &'static Outline),
    /// A shape and a stride.
    Layout(&'static Outline, &'static Outline),
    /// A logical extent over the padded shape that stores it. It counts as one integer.
    Clip(Option<isize>, &'static Outline),
    /// A word, for messages only.
    Text(&'static str),
    /// A name before a shape, likewise.
    Named(&'static str, &'static Outline),
    /// A shape of run-time rank.
    Unknown,
}

impl Outline {
    pub const fn of(number: usize) -> Self {
        Self::Int(Some(number as isize))
    }

    pub const fn is_tuple(self) -> bool {
        matches!(self, Self::Nil | Self::Cons(..))
    }

    /// The number of modes. Anything but a tuple is one mode.
    pub const fn modes(self) -> usize {
        match self {
            Self::Nil => 0,
            Self::Cons(_, tail) => 1 + tail.modes(),
            _ => 1,
        }
    }

    pub const fn rank(self) -> Option<usize> {
        if matches!(self, Self::Unknown) { None } else { Some(self.modes()) }
    }

    /// A mode past the last has extent 1.
    pub const fn mode(self, mode: usize) -> Self {
        match self {
            Self::Cons(head, _) if mode == 0 => *head,
            Self::Cons(_, tail) => tail.mode(mode - 1),
            Self::Unknown => self,
            Self::Nil => Self::of(1),
            _ if mode == 0 => self,
            _ => Self::of(1),
        }
    }

    pub const fn mode_size(self, mode: usize) -> Option<usize> {
        self.mode(mode).size()
    }

    /// The product of the integers, if all are static.
    pub const fn size(self) -> Option<usize> {
        match self {
            Self::Int(Some(extent)) | Self::Clip(Some(extent), _) => Some(extent as usize),
            Self::Nil => Some(1),
            Self::Cons(head, tail) => match (head.size(), tail.size()) {
                (Some(head), Some(tail)) => Some(head.saturating_mul(tail)),
                _ => None,
            },
            Self::Layout(shape, _) => shape.size(),
            _ => None,
        }
    }

    /// The number of integers, over all levels.
    pub const fn integers(self) -> usize {
        match self {
            Self::Nil => 0,
            Self::Cons(head, tail) => head.integers() + tail.integers(),
            _ => 1,
        }
    }

    /// The padded shape under a logical extent; anything else is unchanged.
    pub const fn opened(self) -> Self {
        if let Self::Clip(_, padded) = self { *padded } else { self }
    }

    pub const fn has_clips(self) -> bool {
        match self {
            Self::Clip(..) => true,
            Self::Cons(head, tail) => head.has_clips() || tail.has_clips(),
            _ => false,
        }
    }

    pub const fn has_placeholders(self) -> bool {
        match self {
            Self::Keep => true,
            Self::Cons(head, tail) => head.has_placeholders() || tail.has_placeholders(),
            _ => false,
        }
    }

    /// The height of the padded nesting: 0 for an integer.
    pub const fn depth(self) -> usize {
        match self.opened() {
            Self::Nil => 1,
            Self::Cons(head, tail) if head.depth() < tail.depth() => tail.depth(),
            Self::Cons(head, _) => 1 + head.depth(),
            _ => 0,
        }
    }

    /// The largest rank at any level.
    pub const fn width(self) -> usize {
        let (mut widest, mut mode) = (self.modes(), 0);
        while self.is_tuple() && mode < self.modes() {
            let width = self.mode(mode).width();
            widest = if width > widest { width } else { widest };
            mode += 1;
        }
        widest
    }
}
