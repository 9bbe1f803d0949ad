//! Paging. A token holds a position in one listing, so it stays good while items come and go, and on every node.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use stepwell_engine::{Refusal, arn::MachineArn};
use stepwell_query::Str;

use crate::{
    Caller, Result,
    request::{ARN, Rule, structure},
};

pub(crate) const PAGE_SIZE: Rule = Rule::between(0, 1000);
pub(crate) const PAGE_TOKEN: Rule = Rule::between(1, 1024);

const DEFAULT_SIZE: u32 = 100;

/// The page that a request asks for, of a listing whose positions are `P`.
pub(crate) struct Page<P> {
    /// Where it starts, unless it is the first.
    pub(crate) position: Option<P>,
    /// How many items it may hold.
    pub(crate) size: usize,
    listing: [u8; 8],
}

impl<P: Serialize + DeserializeOwned> Page<P> {
    /// A token is refused by any other `listing` than the one that gave it.
    pub(crate) fn of(listing: &[&str], max_results: Option<u32>, token: Option<&Str>) -> Result<Self> {
        let digest = Sha256::digest(listing.join("\n"));
        let listing: [u8; 8] = std::array::from_fn(|index| digest[index]);
        let read = |token: &Str| {
            let bytes = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
            serde_json::from_slice(bytes.strip_prefix(&listing)?).ok()
        };
        let position = token.map(|token| read(token).ok_or(Refusal::InvalidToken)).transpose()?;
        Ok(Self { position, size: max_results.filter(|size| *size > 0).unwrap_or(DEFAULT_SIZE) as usize, listing })
    }

    /// How many items to fetch, to know whether there is another page.
    pub(crate) fn limit(&self) -> usize {
        self.size + 1
    }

    /// Cuts `items` down to this page, and gives the token for a page that starts with the first one left out.
    pub(crate) fn cut<T>(&self, items: &mut Vec<T>, position: impl FnOnce(&T) -> P) -> Option<String> {
        let token = self.token(&position(items.get(self.size)?));
        items.truncate(self.size);
        token
    }

    /// The token for the page at `position`.
    pub(crate) fn token(&self, position: &P) -> Option<String> {
        let mut bytes = self.listing.to_vec();
        serde_json::to_writer(&mut bytes, position).ok()?;
        Some(BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }
}

structure! {
    /// A request for a page of what the caller's region holds.
    struct ListInRegion { max_results: Option<u32> = PAGE_SIZE, next_token: Option<Str> = PAGE_TOKEN }
}

impl ListInRegion {
    /// The page of `things`, whose positions are names.
    pub(crate) fn page(&self, things: &str, caller: &Caller) -> Result<Page<Str>> {
        Page::of(&[things, &caller.scope.region], self.max_results, self.next_token.as_ref())
    }
}

structure! {
    /// A request for a page of what one state machine has.
    struct ListOfMachine {
        state_machine_arn: Str = ARN,
        max_results: Option<u32> = PAGE_SIZE,
        next_token: Option<Str> = PAGE_TOKEN,
    }
}

impl ListOfMachine {
    /// The machine, and the page of its `things`, whose positions are numbers.
    pub(crate) fn page(&self, things: &str, caller: &Caller) -> Result<(MachineArn<'_>, Page<u64>)> {
        let arn = caller.machine_arn(&self.state_machine_arn)?;
        Ok((arn, Page::of(&[things, arn.arn.text], self.max_results, self.next_token.as_ref())?))
    }
}
