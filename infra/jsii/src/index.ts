export * from './generated/props';
export * from './helm-teardown';
