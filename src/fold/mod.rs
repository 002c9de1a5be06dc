//! Values, arithmetic, and the registry of folding rules.
